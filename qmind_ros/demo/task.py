"""The task file of the demo, which is left for the user to copy from."""

TASK = """\
# A hand-over across a table. The person in the demo's bags is simulated.
intents: [handover, retrieve, withdraw]
episode_gap: 0.5    # seconds of silence that end an episode

inputs:
  hand: {topic: /hand/pose, fields: [pose.position]}
  gaze: {topic: /head/gaze, fields: [vector]}

actions:            # the cost of each action under each intent
  take_part:  {handover: 0, retrieve: 6, withdraw: 6}
  offer_tray: {handover: 6, retrieve: 0, withdraw: 4}
  hold_back:  {handover: 3, retrieve: 3, withdraw: 0}
  ask: 0.5
delay_cost: 0.2     # for each second that the person waits
"""

RIGHT_ACTION = {"handover": "take_part", "retrieve": "offer_tray", "withdraw": "hold_back"}
