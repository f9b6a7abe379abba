# Is a person before the robot's camera engaged with it? For the bags of ros4hri/hri_engagement.
intents: [engaged, disengaged]
inputs:
  face: {tf: [camera_link, "face_{person}"]}
actions:
  greet: {engaged: 0, disengaged: 1}
  leave_alone: {engaged: 1, disengaged: 0}
  ask: 0.2
