"""The requests of the side-by-side benchmark."""

from harness import Workload


def order(lines: int, quantity: int = 2) -> dict[str, object]:
    line = {"quantity": quantity, "unitCents": 1250}
    return {"customer": "Ada Example", "lines": [{"sku": f"SKU-{n:04}", **line} for n in range(lines)]}


WORKLOADS = {
    "rpc-get": Workload("POST", "/api/rpc/orders/get", {"json": {"id": 42}}),
    "rest-get": Workload("GET", "/api/orders/42"),
    "rest-create": Workload("POST", "/api/orders", order(20)),
    "rest-list": Workload("GET", "/api/orders?limit=200"),
    "rpc-import": Workload("POST", "/api/rpc/orders/import", {"json": {"orders": [order(10)] * 200}}),
    "invalid": Workload("POST", "/api/orders", order(2, quantity=0), status=400),
    "denied": Workload("GET", "/api/orders/42", status=401, token="wrong"),
}
