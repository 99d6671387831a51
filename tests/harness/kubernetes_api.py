"""kubectl's `get`, `apply` and `patch` as HTTPS requests. Tests make thousands, and a start of kubectl is 60 ms of CPU."""

import argparse
import base64
import json
import ssl
import threading
from http.client import HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

Object = dict[str, Any]

APPLY, MERGE = "application/apply-patch+yaml", "application/merge-patch+json"
DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)

_flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
_flags.add_argument("-n", dest="namespace", default="default")
_flags.add_argument("-A", "--all-namespaces", dest="namespace", action="store_const", const="")
_flags.add_argument("-l", dest="labelSelector", default="")
_flags.add_argument("--field-selector", dest="fieldSelector", default="")


class NeedsKubectl(Exception):
    """The arguments are not among the plain ones, or the request failed and kubectl's retries or message are wanted."""


class Api:
    def __init__(self, endpoint: str, authority: str, token: str) -> None:
        tls = ssl.create_default_context(cadata=base64.b64decode(authority).decode())
        self._connection, self._turn = (
            HTTPSConnection(urlsplit(endpoint).netloc, timeout=60, context=tls),
            threading.Lock(),
        )
        self._token = token
        self._resources: dict[str, tuple[str, Object]] = {}

    def get(self, *arguments: str) -> Any:
        """A list of objects. If the arguments name one, that object or None."""
        flags, words = _flags.parse_known_args(arguments)
        resource, *names = "/".join(words).split("/")
        if len(names) > 1 or any(word.startswith("-") for word in words):
            raise NeedsKubectl
        version, about = self._discover(resource.lower())
        path = _path(version, about, flags.namespace, *names)
        selectors = urlencode({"labelSelector": flags.labelSelector, "fieldSelector": flags.fieldSelector})
        found = self._request("GET", path if names else f"{path}?{selectors}")
        if found is None:
            return None if names else []
        # As kubectl prints them.
        for item in [found] if names else found["items"]:
            item.update(apiVersion=version, kind=about["responseKind"]["kind"])
            item["metadata"].pop("managedFields", None)
        return found if names else found["items"]

    def apply(self, manifest: Object) -> None:
        """Server-side, under kubectl's name."""
        version, metadata = manifest["apiVersion"], manifest["metadata"]
        _, about = self._discover(f"{manifest['kind'].lower()}.{version.rpartition('/')[0]}")
        path = _path(version, about, metadata.get("namespace", "default"), metadata["name"])
        path += "?fieldManager=kubectl&force=true&fieldValidation=Ignore"
        if self._request("PATCH", path, manifest, APPLY) is None:
            raise NeedsKubectl

    def merge(self, namespace: str, target: str, patch: Object) -> None:
        """A JSON merge patch of `RESOURCE/NAME`."""
        resource, name = target.split("/")
        if self._request("PATCH", _path(*self._discover(resource), namespace, name), patch, MERGE) is None:
            raise NeedsKubectl

    def _discover(self, word: str) -> tuple[str, Object]:
        """The API version and the description of the resource that kubectl would take `word` for."""
        for root in ("/api", "/apis"):
            if word in self._resources:
                break
            for group in (self._request("GET", root, accept=DISCOVERY) or {}).get("items", []):
                name = group.get("metadata", {}).get("name", "")
                for version in group["versions"]:
                    for about in version.get("resources", []):
                        for alias in (about["resource"], about["singularResource"], *about.get("shortNames", [])):
                            entry = (f"{name}/{version['version']}".lstrip("/"), about)
                            self._resources.setdefault(alias, entry)
                            self._resources.setdefault(f"{alias}.{name}", entry)
        if word not in self._resources:
            raise NeedsKubectl
        return self._resources[word]

    def _request(
        self, method: str, path: str, body: Object | None = None, form: str = "", accept: str = "application/json"
    ) -> Any:
        """The reply, or None if there is no such thing."""
        headers = {"Authorization": f"Bearer {self._token}", "Accept": accept}
        headers |= {"Content-Type": form} if body else {}
        with self._turn:
            try:
                self._connection.request(method, path, json.dumps(body) if body else None, headers)
                reply = self._connection.getresponse()
                text = reply.read()
            except (OSError, HTTPException) as error:
                self._connection.close()
                raise NeedsKubectl from error
        if reply.status >= 300 and reply.status != 404:
            raise NeedsKubectl
        return None if reply.status == 404 else json.loads(text)


def _path(version: str, about: Object, namespace: str, *names: str) -> str:
    within = ["namespaces", namespace] if about["scope"] == "Namespaced" and namespace else []
    return "/".join(["/apis" if "/" in version else "/api", version, *within, about["resource"], *map(quote, names)])
