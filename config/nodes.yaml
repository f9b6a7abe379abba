# The nodes' parameters, with their defaults. Copy this file, change it, and launch with
# params_file:=YOUR_COPY. The launch files set `model` and `use_sim_time` themselves.

/**/belief_node:
  ros__parameters:
    model: ""                 # the file that `qmind train` wrote; set it while running to swap
    autostart: true           # false leaves configuring and activating to a lifecycle manager
    tick_rate: 20.0           # checks a second for late inputs and silent episodes, 1 to 1000
    input_reliability: auto   # auto, reliable or best_effort; auto suits any publisher
    input_depth: 1000         # the queue of each input in messages, 1 to 100000
    discovery_rate: 5.0       # searches a second for {person} topics, 0.1 to 50
    learn: true               # from outcomes and answers; false runs the trained model alone
    memory: ""                # the file for what is learned; empty for one beside the model

/**/decision_node:
  ros__parameters:
    model: ""
    autostart: true
    tick_rate: 20.0           # checks a second for timeouts and stale beliefs, 1 to 1000
    costs: ""                 # over the task's, as "{ask: 0.5}"; can be set while running
    intent_topic: ""          # such as /intents, to repeat commitments as hri_actions_msgs/Intent
    ask_only_for_goals: false # true asks only while a read_intent goal is open for the person

/**/monitor_node:
  ros__parameters:
    model: ""                 # optional; its episode_gap says how long a silent person stays
    frame: base_link          # the frame of panels that stand at a fixed place
    rate: 10.0                # pictures a second at most, 0.5 to 60
    panel_width: 0.8          # in metres, 0.05 to 100
    panel_yaw: 0.0            # panels read when seen along this heading, -360 to 360 degrees

/**/trainer_node:
  ros__parameters:
    bags: [""]                # if given, train once and exit; otherwise serve the action `train`
    task: task.yaml           # unless a goal names one
    out: model.npz            # unless a goal names one
    seed: 0                   # for `bags`
    variant: ""               # for `bags`; empty chooses on held-out episodes
    jobs: 0                   # cores to use, 0 for all
    msg: [""]                 # .msg files or folders, for types that the bags do not define
