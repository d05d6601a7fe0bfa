"""Prints what a client from openapi-python-client gets: caller.py URL TOKEN."""

import json
import sys
from datetime import UTC, datetime
from io import BytesIO

from generated import AuthenticatedClient, Client, models
from generated.api.books import add, close, download, remove, search, store, upload
from generated.types import File

url, token = sys.argv[1:]
client = AuthenticatedClient(url, token)
day = datetime(2030, 1, 1, tzinfo=UTC)

found = search.sync(
    client=client,
    filterauthor="Le Guin",
    filtershelf=models.Shelf.CLOSED,
    filtertags=["a", "b"],
    yearsfirst=1969,
    sort=json.dumps([{"field": "title", "descending": True}]),
    labels=json.dumps({"room": "4"}),
    ids=[1, 2],
    since=day,
)
book = models.BookInput(
    title="Dune",
    shelf=models.Shelf.OPEN,
    added=day,
    copies=3,
    extra={"any": [1]},
    notes=models.BookInputNotes.from_dict({"read": True}),
    size=[20, 30],
    purchase=models.PurchaseCard(cents=900, method="card", last4="4242"),
    refund=models.PaymentVoucher(method="voucher", code="V"),
)
file, *extras = (
    File(BytesIO(text.encode()), f"{text}.txt") for text in ["one", "two", "three"]
)
meta = models.Meta(width=8, shelf=models.Shelf.LOST)
form = models.Upload(
    file=file, extras=extras, meta=meta, crops=[meta, meta], tags=["a", "b"]
)
errors = [
    remove.sync(2, client=client),
    remove.sync(1, client=client),
    download.sync(0, client=client),
    close.sync(client=Client(url)),
    close.sync(client=client),
]
assert [type(error) for error in errors] == [
    models.NoBookError,
    models.OnLoanError,
    models.NetscriptUndeclaredError,
    models.NetscriptRefusal,
    models.NetscriptRefusal,
]
results = {
    "search": found,
    "add": add.sync(client=client, body=book),
    "upload": upload.sync(client=client, body=form),
    "store": store.sync(client=client, body=download.sync(1, client=client)),
    "remove": remove.sync(1, client=client, force=True),
    "errors": errors,
}
print(json.dumps(results, default=lambda model: model.to_dict()))
