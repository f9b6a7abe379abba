from support.commands import here, qmind, start_qmind, trained  # noqa: F401
