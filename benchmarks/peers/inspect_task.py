"""The benchmark's cases as Inspect tasks, with its stock solvers and scorers."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import choice, includes
from inspect_ai.solver import generate, multiple_choice, use_tools
from inspect_ai.tool import Tool, tool


def sample(row: dict[str, str]) -> Sample:
    choices = [row[letter] for letter in "ABCD"]
    return Sample(id=row["id"], input=row["question"], choices=choices, target=row["answer"])


@task
def questions(file: str) -> Task:
    return Task(dataset=json_dataset(file, sample), solver=multiple_choice(), scorer=choice())


@task
def agent(file: str) -> Task:
    """Its tool does no search: it hands back the same results from memory."""
    held = Path(file).with_name("record.ndjson").read_text().splitlines()

    @tool
    def search() -> Tool:
        async def execute(resource_type: str, query: str) -> str:
            """A FHIR search.

            Args:
                resource_type: Such as Observation.
                query: Such as patient=ID&code=CODE.
            """
            return "".join(line for line in held if f'"{query.rpartition("=")[2]}"' in line)

        return execute

    dataset = json_dataset(
        file, lambda row: Sample(id=row["id"], input=row["request"], target="[4]")
    )
    return Task(dataset=dataset, solver=[use_tools(search()), generate()], scorer=includes())
