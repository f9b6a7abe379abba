# What one person probably intends. One is published for each frame.

std_msgs/Header header        # the frame's stamp, and the TF frame of `position`
string person                 # empty when the task has no {person}
uint32 episode
float64 elapsed               # seconds since the episode's first frame

string[] intents
float64[] probabilities       # Born probabilities, in the order of `intents`
float64 coherence             # l1 coherence of the density matrix
float64 entropy               # of the probabilities, in bits

string[] missing_inputs       # inputs that gave this frame no evidence
bool episode_ended            # if so, this message repeats the episode's last frame
bool has_position
geometry_msgs/Point position

# What the guards make of the inputs. Neither an unfamiliar belief nor a settling one moves the robot.
bool unfamiliar               # the input is unlike anything in training
bool settling                 # an input has yet to show, in this episode, that its sensor works
string[] input_faults         # for each input that is not trusted: its name, a colon and the cause
float64 familiarity           # from 0 to 1: how like the training data, or the lessons, the frame is

bool interrupted              # the episode ended because the belief node stopped or changed its model
uint64 run_id                 # as in Heartbeat; 0 if the publisher sends none
string model_id               # as in Heartbeat; empty is taken for the decision node's own model

# With targets, `intents` is the ids that are present, and then `none`.
geometry_msgs/Pose[] target_poses   # of each id, in the header's frame; `none` has no pose
string arrived                # the target at which the episode ended, if the task has `arrive`

bool novel                    # the sensors work, but what the person does fits no intent
