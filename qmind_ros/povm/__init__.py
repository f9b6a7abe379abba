"""The entropy-minimum POVM."""

from qmind_ros.povm.solver import solve_povm

__all__ = ["solve_povm"]
