from support.live_models import small  # noqa: F401
from support.ros import ros  # noqa: F401
