# The robot should take `action` now or, if `retracted`, stop taking it.
# A commitment stands until it is retracted, its episode ends or the robot reports its Outcome.
# The topic `active` always has those that stand.

std_msgs/Header header        # the stamp of the frame that settled it
string person
uint32 episode
float64 elapsed               # seconds since the episode's first frame

string action                 # never `ask`
bool retracted
bool fallback                 # the task's fallback action, taken because the intent stayed unclear
string intent                 # the most probable one, after the person's answers
float64 confidence            # the probability that `action` is the cheapest under the true intent
float64 expected_cost
string reason

uint64 id                     # unique, across restarts too; a retraction repeats it
string target                 # the id of the target that the action is for, if the task has targets
geometry_msgs/PoseStamped target_pose   # on `active`, it follows the target
