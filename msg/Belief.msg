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
