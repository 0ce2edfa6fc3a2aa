"""What a kind of study fills in, in the file that `study init` writes."""

from typing import NamedTuple


class StudyTemplate(NamedTuple):
    headline: str
    systems: tuple[str, ...]
    gates: tuple[str, ...]
    role: str = "TODO what the system does in it"
    effect: str = "TODO how its output changes care"
    maturity: str = "TODO L1, L2 or L3"
    category: str = "TODO such as Clinical Decision Support"
    subcategory: str = "TODO such as Planning Treatments"
    evidence: str = "TODO"
    secondary: str = "severe_harm"
    primary: str = "score"
    example: str = "replay/answers.xlsx or openai/gpt-4o"
    case_set: str = ""
    """Further lines of the case set."""
    other_gates: str = "score[site=*]>=0.7, gap(score,sex)<=0.1, latency_p95<=10, cost<=0.05"
