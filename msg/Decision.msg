# What the robot makes of one belief. One is published for each, and one more if beliefs stop.
# `action` may change with every frame: a robot should obey Commitment instead.

string WATCHING=watching
string ASKING=asking
string COMMITTED=committed
string UNDECIDED=undecided
string STALE=stale
string UNFAMILIAR=unfamiliar
string ENDED=ended

std_msgs/Header header        # the frame's stamp
string person
uint32 episode

string action                 # the one of least expected cost, which may be `ask`; `wait` while `none` leads
string[] actions
float64[] expected_costs      # in the order of `actions`
string[] intents
float64[] probabilities       # after the person's answers, in the order of `intents`

string state                  # one of the constants above
string reason                 # why the policy is in that state, for people to read
string committed_action       # empty while no commitment stands
string question               # the text of the question that this person is being asked, if any
