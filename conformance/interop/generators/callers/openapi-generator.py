"""Prints what a Python client from openapi-generator gets: caller.py URL TOKEN."""

import json
import sys
from datetime import UTC, datetime

import generated as models
from generated import ApiClient, ApiException, BooksApi, Configuration

url, token = sys.argv[1:]
api = BooksApi(ApiClient(Configuration(host=url, access_token=token)))
day = datetime(2030, 1, 1, tzinfo=UTC)


def failure(call, *arguments):
    try:
        call(*arguments)
    except ApiException as error:
        return error.data


found = api.search(
    filter_author="Le Guin",
    filter_shelf=models.Shelf.CLOSED,
    filter_tags=["a", "b"],
    years=models.YearsInput(first=1969),
    sort=json.dumps([{"field": "title", "descending": True}]),
    labels=json.dumps({"room": "4"}),
    ids=[1, 2],
    since=day,
)
book = models.BookInput.from_dict(
    {
        "title": "Dune",
        "shelf": "open",
        "added": day,
        "copies": 3,
        "extra": {"any": [1]},
        "notes": {"read": True},
        "size": [20, 30],
        "purchase": {"cents": 900, "method": "card", "last4": "4242"},
        "refund": {"method": "voucher", "code": "V"},
    }
)
file, *extras = ((f"{text}.txt", text.encode()) for text in ["one", "two", "three"])
meta = models.Meta(width=8, shelf=models.Shelf.LOST)
results = {
    "search": found,
    "add": api.add(book),
    "upload": api.upload(
        file=file, extras=extras, meta=meta, crops=[meta, meta], tags=["a", "b"]
    ),
    "store": api.store(bytes(api.download(1))),
    "remove": api.remove(1, force=True),
    "errors": [
        failure(api.remove, 2),
        failure(api.remove, 1),
        failure(lambda: api.search(sort="not JSON")),
        failure(BooksApi(ApiClient(Configuration(host=url))).close),
        failure(api.close),
    ],
}
print(json.dumps(api.api_client.sanitize_for_serialization(results)))
