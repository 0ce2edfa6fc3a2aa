"""Copying from a user's FHIR server. Only GET is sent, and only to the address that they named."""

import logging
import os
import time
import urllib.error
import urllib.request
from collections.abc import Collection, Iterator
from http.client import HTTPException
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import msgspec

from wardround.core.errors import InputError
from wardround.core.records import Json
from wardround.fhir import elements, exports
from wardround.fhir.parameters import at, listed_types, parameters_of
from wardround.files import limits

TOKEN_VARIABLE = "WARDROUND_EHR_TOKEN"
OTHER_PATIENTS = 2000
"""Beside the tasks' own, so that a look-up has others to confuse them with."""
_log = logging.getLogger("wardround")
_PAGE = 500
_TRIES = 4
_TIMEOUT_SECONDS = 120
_FIRST_WAIT_SECONDS = 0.5


def resources_at(base: str, patients: Collection[str] | None = None) -> Iterator[Json]:
    """The whole record; or some patients' charts, and whatever those point at."""
    server = _Server(base)
    statement = server.get("metadata") or {}
    if statement.get("resourceType") != "CapabilityStatement":
        raise InputError(f"{server.base} has no FHIR metadata. Give the base, as in HOST/fhir.")
    offered = [str(each) for each in at(statement, ("rest", "resource", "type"))] or listed_types()
    _log.info("Copying from %s, read-only.", server.base)
    if patients is None:
        for kind in offered:
            yield from server.search(f"{quote(kind)}?") if kind != "Bundle" else ()
        return
    held, wanted = set[str](), {f"Patient/{each}" for each in patients}

    def noted(resources: Iterator[Json]) -> Iterator[Json]:
        for resource in resources:
            if elements.address(resource) not in held:
                held.add(elements.address(resource))
                named = (each["reference"] for each in elements.references_in(resource))
                local = (elements.literal(each.removeprefix(f"{server.base}/")) for each in named)
                wanted.update(filter(None, local))
                yield resource

    yield from noted(server.search("Patient?", OTHER_PATIENTS))
    for kind in (k for k in listed_types() if k in offered and "patient" in parameters_of(k)):
        for patient in sorted(patients):
            yield from noted(server.search(f"{kind}?patient={quote(patient)}&"))
    while absent := sorted(wanted - held):
        for address in absent:
            found = server.get(quote(address))
            yield from noted(exports.unpacked(found, address)) if found else ()
        held.update(absent)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _Server:
    def __init__(self, base: str) -> None:
        try:
            self._parts = parts = urlsplit(base.rstrip("/"))
        except ValueError:
            raise InputError("The FHIR server's address is not valid. Correct it.") from None
        if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query:
            raise InputError(
                "A FHIR server's address is http(s)://HOST/BASE, with no password or query. A "
                f"bearer token goes in {TOKEN_VARIABLE}."
            )
        self.base = parts.geturl()
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({}))
        self._headers = {"Accept": "application/fhir+json"}
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            self._headers["Authorization"] = f"Bearer {token}"

    def search(self, start: str, most: int | None = None) -> Iterator[Json]:
        """Every page. A copy with a gap would give wrong keys, so a failure stops it."""
        url: str | None = f"{start}_count={_PAGE}"
        kind, visited, count, total = start.partition("?")[0], set[str](), 0, None
        while url and (most is None or count < most):
            bundle = None if url in visited else self.get(url)
            if not bundle or bundle.get("resourceType") != "Bundle":
                raise InputError(f"A search of {kind} at {self.base} broke off. Try again.")
            visited.add(url)
            total = bundle.get("total", total)
            for resource in exports.unpacked(bundle, f"A page of {kind} from {self.base}"):
                count += 1
                yield resource
            links = (e for e in at(bundle, ("link",)) if at(e, ("relation",)) == ["next"])
            url = next((str(each.get("url")) for each in links), None)
        if url is None and isinstance(total, int) and count < total:
            raise InputError(
                f"{self.base} counts {total:,} of {kind}, but gave {count:,}. Check its paging."
            )

    def get(self, url: str) -> Json | None:
        """A link goes to the named host whatever host it names, as servers behind proxies need."""
        parts = urlsplit(urljoin(f"{self.base}/", url))
        address = parts._replace(scheme=self._parts.scheme, netloc=self._parts.netloc).geturl()
        for attempt in range(_TRIES):
            time.sleep(_FIRST_WAIT_SECONDS * (2**attempt - 1))
            try:
                request = urllib.request.Request(address, headers=self._headers)
                with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                    return msgspec.json.decode(response.read(limits.FILE_BYTES), type=Json)
            except urllib.error.HTTPError as error:
                if error.code in (404, 410):
                    return None
                cause = f"it answered {error.code}"
                if error.code in (401, 403):
                    cause += f", so put a token that may read in {TOKEN_VARIABLE}"
                if error.code < 500 and error.code != 429:
                    break
            except (msgspec.DecodeError, RecursionError, ValueError):
                cause = "its answer is not FHIR JSON, or the token cannot be sent"
                break
            except (OSError, HTTPException) as error:
                cause = str(getattr(error, "reason", type(error).__name__))
        kind = parts.path.removeprefix(self._parts.path).strip("/").partition("/")[0]
        raise InputError(f"Cannot read {kind or 'a page'} from {self.base}: {cause}.")
