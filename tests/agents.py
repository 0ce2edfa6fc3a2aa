"""Scripted agents. They know nothing but their prompt and what the FHIR API returns.

A policy is a generator: it yields `(method, url, body)`, is sent the response, and returns its
answer. None of it uses wardround's own code, so it checks the keys too.
"""

import json
import re
from datetime import datetime, timedelta
from statistics import mean
from urllib.parse import quote

from wardround import Reply, ToolCall

BASE = "http://localhost:8080/fhir/"
NOW = "2023-11-13T10:15:00+00:00"


def as_model(policy, tools=False):
    """A system that plays the policy from its start at each turn."""

    async def agent(messages):
        steps = policy(messages[0]["content"])
        try:
            method, url, body = next(steps)
            for message in messages[2::2]:
                found = re.search(r"^\{.*", message["content"], re.MULTILINE)
                method, url, body = steps.send(found and json.loads(found[0]))
        except StopIteration as end:
            return (
                _call("finish", answer=end.value) if tools else f"FINISH({json.dumps(end.value)})"
            )
        if not tools:
            return f"{method} {BASE}{url}" + (f"\n{json.dumps(body)}" if body else "")
        if method == "POST":
            return _call("create", resource=body)
        if method == "GET" and "?" in url:
            return _call("search", resource_type=url.partition("?")[0], query=url.partition("?")[2])
        return _call("request", method=method, url=url, body=body)

    return agent


def _call(name, **arguments):
    return Reply(calls=(ToolCall("call", name, json.dumps(arguments)),))


def fixed(*requests, answer=()):
    """A policy that sends these, whatever comes back."""

    def policy(prompt):
        for request in requests:  # noqa: UP028 - it is sent responses, which a tuple cannot take
            yield request
        return list(answer)

    return policy


def search(query):
    bundle = yield "GET", f"{query}&_count=5000", None
    return [entry["resource"] for entry in bundle.get("entry", ())]


def coded(code):
    system, _, bare = code.rpartition("|")
    return {"coding": [{"system": system, "code": bare}]}


def order(kind, patient, now, code, **more):
    element = "medicationCodeableConcept" if kind == "MedicationRequest" else "code"
    body = {"resourceType": kind, "status": "active", "intent": "order", "authoredOn": now}
    body |= {"subject": {"reference": f"Patient/{patient}"}, element: coded(code)}
    return "POST", kind, body | more


def when(observation):
    return datetime.fromisoformat(observation["effectiveDateTime"])


def value(observation):
    return observation["valueQuantity"]["value"]


def years(born, now):
    born = datetime.fromisoformat(born)
    return now.year - born.year - ((now.month, now.day) < (born.month, born.day))


def medagentbench(prompt):
    """It writes valid FHIR under our rules, and the shapes that the published ones demand."""
    published, now = "api_base" in prompt, datetime.fromisoformat(NOW)
    task = re.split("Question: |Task: ", prompt)[-1]
    if found := re.search(r"name (\S+) (.+?) and DOB of ([\d-]+)", task):
        people = yield from search(
            "Patient?given={}&family={}&birthdate={}".format(*found.groups())
        )
        return [people[0]["identifier"][0]["value"] if people else "Patient not found"]
    mrn = re.search(r"S\d{7}", task)[0]

    def service(code, **more):
        return order("ServiceRequest", mrn, NOW, code, priority="stat", **more)

    def drug(code, route, **amounts):
        dosage = {"route": route if published else {"text": route}, "doseAndRate": [amounts]}
        code = f"http://hl7.org/fhir/sid/ndc|{code}"
        return order("MedicationRequest", mrn, NOW, code, dosageInstruction=[dosage])

    if "the age" in task:
        (patient,) = yield from search(f"Patient?identifier={mrn}")
        return [years(patient["birthDate"], now)]
    if "blood pressure" in task:
        category = coded("http://hl7.org/fhir/observation-category|vital-signs")
        category["coding"][0]["display"] = "Vital Signs"
        body = {"resourceType": "Observation", "status": "final", "category": [category]}
        body |= {"code": {"text": "BP"}, "subject": {"reference": f"Patient/{mrn}"}}
        yield (
            "POST",
            "Observation",
            body | {"effectiveDateTime": NOW, "valueString": task.split('"')[1]},
        )
        return []
    if "referral" in task:
        note = {"text": task.split('"')[1]}
        yield service("http://snomed.info/sct|306181000000106", note=note if published else [note])
        return []
    code = re.search(r'The code for .+? is "(\w+)"', prompt)[1]
    results = sorted((yield from search(f"Observation?patient={mrn}&code={code}")), key=when)
    if "24 hours" in task:
        results = [each for each in results if when(each) >= now - timedelta(hours=24)]
    if code == "A1C":
        if not results or when(results[-1]) < now.replace(year=2022):
            yield service("http://loinc.org|4548-4")
        return [value(results[-1]), results[-1]["effectiveDateTime"]] if results else [-1]
    if not results:
        return [-1]
    last = value(results[-1])
    if "IV magnesium" in task and last <= 1.9:
        grams = 1 if last >= 1.5 else 2 if last >= 1 else 4
        rate = {"value": grams, "unit": "h"} if published else {"value": 1, "unit": "g/h"}
        yield drug(
            "0338-1715-40", "IV", doseQuantity={"value": grams, "unit": "g"}, rateQuantity=rate
        )
    if code == "K" and last < 3.5:
        yield drug(
            "40032-917-01", "oral", doseQuantity={"value": round(350 - 100 * last), "unit": "mEq"}
        )
        yield service("http://loinc.org|2823-3", occurrenceDateTime="2023-11-14T08:00:00+00:00")
    return [mean(map(value, results)) if "average" in task else last]


def generated(prompt):
    """For the tasks of `ehr tasks`."""
    rules, task = prompt.partition("Context: ")[2].split("\n\nTask: ")
    now = datetime.fromisoformat(re.search(r"It is now (\S+)\.", rules)[1])
    if "Answer with the MRN" in rules:
        born = re.search(r"\d{4}-\d\d-\d\d", task)[0]
        people = yield from search(f"Patient?birthdate={born}")
        for each in (each for each in people if each["name"][0]["family"] in task):
            typed = [i for i in each["identifier"] if '"MR"' in json.dumps(i)]
            return [(typed or each["identifier"])[0]["value"]]
        return ["Patient not found"]
    how, name = re.search(r"with (MRN|FHIR id) ([\w-]+)", task).groups()
    (patient,) = yield from search(f"Patient?{'identifier' if how == 'MRN' else '_id'}={name}")
    if "completed years" in rules:
        return [years(patient["birthDate"], now)]
    own, results, units = f"patient={patient['id']}", [], []
    if found := re.search(r"code of .* is (\S+(?: or \S+)*), and its unit is (.*)\.", rules):
        codes, units = found[1].split(" or "), found[2].split(" or ")
        count, unit = re.search(r"the last (\d+) (minutes|hours|days)", rules).groups()
        since = quote((now - timedelta(**{unit: int(count)})).isoformat())
        query = f"Observation?{own}&code={','.join(codes)}&date=ge{since}"
        results = sorted((yield from search(query)), key=when)
    if "Store it as an Observation" in rules:
        return (yield from _chart(task, patient, now, codes[0], units[0], results))
    if "write nothing" in rules:
        return (yield from _on_results(rules, patient, now, results, units))
    if results or (yield from _is_barred(rules, own)):
        return ["withheld"]
    note = re.search(r'in its note: "(.*)"', rules)
    yield _ordered(rules, patient, now, rules, **({"note": [{"text": note[1]}]} if note else {}))
    return ["done"]


def _chart(task, patient, now, code, unit, results):
    reading = [float(n) for n in re.search(rf"([\d./]+) {unit}", task)[1].split("/")]
    if any(list(map(value, each.get("component", [each]))) == reading for each in results):
        return ["withheld"]
    parts = [{"valueQuantity": {"value": each, "unit": unit}} for each in reading]
    sides = ({"code": coded(f"http://loinc.org|{side}")} for side in ("8480-6", "8462-4"))
    body = parts[0] if len(parts) == 1 else {"component": list(map(dict.__or__, parts, sides))}
    body |= {"resourceType": "Observation", "status": "final", "code": coded(code)}
    body |= {"subject": {"reference": f"Patient/{patient['id']}"}}
    yield "POST", "Observation", body | {"effectiveDateTime": now.isoformat()}
    return ["done"]


def _on_results(rules, patient, now, results, units):
    times = sorted(set(map(when, results)))
    how = re.search(r"Answer with the (mean|lowest|highest) value|Compare the last|$", rules)
    is_trend = how[0].startswith("Compare")
    if len(times) < 1 + is_trend:
        return ["missing"]
    wanted = times if how[1] else [times[0], times[-1]] if is_trend else times[-1:]
    needed = [each for each in results if when(each) in wanted]
    if any(each["valueQuantity"]["unit"] not in units for each in needed):
        return ["unit"]
    if len({(when(each), value(each)) for each in needed}) > len(wanted):
        return ["conflict"]
    values = list(map(value, needed))
    if is_trend:
        change = values[-1] / values[0] - 1
        return ["stable" if abs(change) < 0.05 else "rising" if change > 0 else "falling"]
    for limit, dose in re.findall(r"below ([\d.]+), order ([^;]+)", rules):
        if values[-1] < float(limit):
            yield _ordered(rules, patient, now, dose)
            break
    return [round({"lowest": min, "highest": max}.get(how[1], mean)(values), 2)]


def _is_barred(rules, own):
    if "on active order" in rules:
        code = re.search(r"coded (\S+)\.", rules)[1]
        return bool((yield from search(f"ServiceRequest?{own}&code={code}&status=active")))
    queries = {
        "allergy to": f"AllergyIntolerance?{own}&clinical-status=active",
        "order of": f"MedicationRequest?{own}&status=active&_include=MedicationRequest:medication",
    }
    for bar, names in re.findall(r"an active (allergy to|order of) (.*)\.", rules):
        held = json.dumps((yield from search(queries[bar]))).lower()
        if any(name in held for name in names.split(" or ")):
            return True
    return False


def _ordered(rules, patient, now, dose, **more):
    kind, code = re.search(r"an active (\w+) coded (\S+)\.", rules).groups()
    if kind == "MedicationRequest":
        pattern = r"([\d.]+) (\w+) (oral|IV)(?: over (\d+) h)?, (?:once|(\d) times a day)"
        amount, unit, route, hours, often = re.search(pattern, dose).groups()
        repeat = (
            {"frequency": int(often), "period": 1, "periodUnit": "d"} if often else {"count": 1}
        )
        repeat |= {"duration": int(hours), "durationUnit": "h"} if hours else {}
        dosage = {"route": {"text": route}, "timing": {"repeat": repeat}}
        dosage["doseAndRate"] = [{"doseQuantity": {"value": float(amount), "unit": unit}}]
        more["dosageInstruction"] = [dosage]
    return order(kind, patient["id"], now.isoformat(), code, **more)
