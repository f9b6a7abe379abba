"""An assessment in a few lines of plain text, or as JSON."""

import textwrap
from typing import Any

from qmind_ros.model.model import Model
from qmind_ros.report.ablation import read_ablation
from qmind_ros.report.assessment import Assessment, Conduct
from qmind_ros.report.curves import confusion, reliability

WIDTH = 96


def summarise(assessment: Assessment) -> str:
    scores, lines = assessment.scores, []
    if assessment.is_training:
        lines.append(choice(assessment.model))
        ablation = read_ablation(assessment.model.training)
        if effects := ablation.effects if ablation else None:
            lines += textwrap.wrap(" ".join(f"{e.part} {e.verdict}." for e in effects), WIDTH)
    interval = assessment.cost_interval
    spread = f" (95% interval {amount(interval[0])} to {amount(interval[1])})" if interval else ""
    rows = {
        "Decision cost": f"{amount(scores.cost)}{spread}; "
        f"with no sensors {amount(assessment.blind_cost)}",
        "Accuracy": f"{scores.accuracy:.1%}; log loss {scores.log_loss:.3f}",
        "Frames": f"{scores.ask_rate:.1%} call for a question, {scores.error_rate:.1%} for "
        "a wrong action",
        "Commitments": _commitments(assessment.conduct),
    }
    lines.append(f"{scope(assessment)}:")
    return "\n".join([*lines, *(f"  {name:<15}{text}" for name, text in rows.items())])


def choice(model: Model) -> str:
    return textwrap.fill(f"Chose '{model.training['chosen']}'. {model.training['reason']}", WIDTH)


def as_json(assessment: Assessment) -> dict[str, Any]:
    return {
        **assessment.scores._asdict(),
        "cost_interval": assessment.cost_interval,
        "blind_cost": assessment.blind_cost,
        "calibration_error": reliability(assessment.frames).calibration_error,
        "intents": assessment.columns,
        "confusion": confusion(assessment.frames).tolist(),
        "policy": assessment.conduct._asdict(),
        "bags": {name: scores._asdict() for name, scores in assessment.bag_scores.items()},
    }


def scope(assessment: Assessment) -> str:
    """What the scores are of."""
    scores = assessment.scores
    size = (
        f"{count(scores.episodes, 'episode')} in {count(len(assessment.bag_scores), 'bag')}, "
        f"{count(scores.frames, 'labelled frame')}"
    )
    if assessment.is_training:
        return f"On held-out {assessment.model.training['held_out']} ({size})"
    return f"On {size}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(cost: float) -> str:
    """Readable in whatever unit the task gives its costs."""
    if 0 < abs(cost) < 0.01:
        return f"{cost:.2g}"
    return f"{cost:,.{3 if abs(cost) < 10 else 1}f}"


def _commitments(conduct: Conduct) -> str:
    text = f"{conduct.right:,} right, {conduct.wrong:,} wrong, {conduct.uncommitted:,} not made"
    if conduct.fallback:
        text += f", {conduct.fallback:,} by fallback"
    if conduct.median_seconds is not None:
        text += f"; median {conduct.median_seconds:.2f} s"
    return f"{text}; asked in {conduct.asked:,} (simulated answers)" if conduct.asked else text
