"""Credential vending: a catalog's static keys, and expiring S3 tokens from the store's own STS."""

import hashlib
import hmac
import json
import urllib.request
from datetime import datetime, timezone
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

from standins.gravitino.catalogs import Catalog
from standins.gravitino.errors import Json, require

STATIC_KEYS = {
    "jdbc-user-password": ("jdbc-user", "jdbc-password"),
    "s3-secret-key": ("s3-access-key-id", "s3-secret-access-key"),
    "oss-secret-key": ("oss-access-key-id", "oss-secret-access-key"),
    "azure-account-key": ("azure-storage-account-name", "azure-storage-account-key"),
}


def _providers(catalog: Catalog) -> list[str]:
    properties = catalog.properties
    listed = [
        name.strip()
        for name in properties.get("credential-providers", "").split(",")
        if name.strip()
    ]
    for name in listed:
        require(
            name in STATIC_KEYS or name == "s3-token", f"No credential provider found for: {name}"
        )
    present = [
        name
        for name, (user, secret) in STATIC_KEYS.items()
        if properties.get(user) and secret in properties
    ]
    # The versions that showed secrets in clear inferred no provider.
    return listed or ([] if catalog.secrets == "clear" else present)


def _credential(kind: str, info: dict[str, str], expiry_ms: int = 0) -> Json:
    return {"credentialType": kind, "expireTimeInMs": expiry_ms, "credentialInfo": info}


def catalog_credentials(catalog: Catalog) -> list[Json]:
    """A token is made for a path, so a catalog as a whole has none."""
    if catalog.vended is not None:
        return catalog.vended
    return [
        _credential(name, {key: catalog.properties[key] for key in STATIC_KEYS[name]})
        for name in _providers(catalog)
        if name in STATIC_KEYS
    ]


def path_credential(catalog: Catalog, location: str) -> Json:
    if catalog.vended is None and "s3-token" in _providers(catalog):
        return _assume_role(catalog.properties, location)
    storage = [
        one for one in catalog_credentials(catalog) if one["credentialType"] != "jdbc-user-password"
    ]
    require(storage, "There are no credential provider for the catalog.")
    return storage[0]


def _assume_role(properties: dict[str, str], location: str) -> Json:
    endpoint = properties.get("s3-token-service-endpoint")
    require(endpoint, "The stand-in calls no public STS: set s3-token-service-endpoint")
    address = urlsplit(location)
    bucket = f"arn:aws:s3:::{address.netloc}"
    statements = [
        {
            "Effect": "Allow",
            "Action": ["s3:*"],
            "Resource": [f"{bucket}{address.path.rstrip('/')}/*"],
        },
        {
            "Effect": "Allow",
            "Action": ["s3:ListBucket", "s3:GetBucketLocation"],
            "Resource": [bucket],
        },
    ]
    form = {
        "Action": "AssumeRole",
        "Version": "2011-06-15",
        "RoleArn": properties.get("s3-role-arn", ""),
        "RoleSessionName": "gravitino",
        "DurationSeconds": properties.get("s3-token-expire-in-secs", "3600"),
        "Policy": json.dumps({"Version": "2012-10-17", "Statement": statements}),
    }
    body = urlencode(form).encode()
    request = urllib.request.Request(
        endpoint, body, _signed_headers(properties, urlsplit(endpoint).netloc, body)
    )
    with urllib.request.urlopen(request, timeout=30) as reply:
        values = {
            node.tag.rpartition("}")[2]: node.text for node in ElementTree.parse(reply).iter()
        }
    info = {
        "s3-access-key-id": values["AccessKeyId"],
        "s3-secret-access-key": values["SecretAccessKey"],
        "s3-session-token": values["SessionToken"],
    }
    return _credential(
        "s3-token",
        info,
        int(datetime.fromisoformat(values["Expiration"][:19] + "+00:00").timestamp() * 1000),
    )


def _signed_headers(properties: dict[str, str], host: str, body: bytes) -> dict[str, str]:
    """AWS Signature Version 4 of a POST to the root."""
    now = datetime.now(timezone.utc).strftime("%Y%m%dT%H%M%SZ")
    scope = f"{now[:8]}/{properties.get('s3-region', 'us-east-1')}/sts/aws4_request"
    names, payload = "host;x-amz-date", hashlib.sha256(body).hexdigest()
    canonical = f"POST\n/\n\nhost:{host}\nx-amz-date:{now}\n\n{names}\n{payload}"
    signed_text = (
        f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    )
    digest = f"AWS4{properties['s3-secret-access-key']}".encode()
    for part in (*scope.split("/"), signed_text):
        digest = hmac.digest(digest, part.encode(), "sha256")
    credential = f"{properties['s3-access-key-id']}/{scope}"
    fields = f"Credential={credential}, SignedHeaders={names}, Signature={digest.hex()}"
    return {"X-Amz-Date": now, "Authorization": f"AWS4-HMAC-SHA256 {fields}"}
