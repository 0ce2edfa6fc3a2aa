"""The plug-in: one task, under the run's protocol."""

import msgspec

from wardround.core.records import Json
from wardround.core.run import Setup
from wardround.environments.ehr.published import Published
from wardround.environments.ehr.strict import Strict
from wardround.environments.ehr.task import ChartTask
from wardround.fhir.shelf import record_named


def health_record(
    world: Json, setup: Setup | None = None, props: object = None
) -> Strict | Published:
    task, setup = msgspec.convert(world, ChartTask), setup or Setup()
    record = record_named(task.record)
    if setup.protocol == "published":
        return Published(task, record)
    return Strict(task, record, setup.interface)
