"""Draws the benchmark's result."""

SERIES = [("ours", "netscript-service", "#d9480f"), ("best", "best of axum and actix", "#495057"), ("bun", "oRPC on Bun", "#adb5bd")]
LEFT, WIDTH, BAR = 100, 720, 13


def draw(cpu: dict[str, dict[str, float]]) -> str:
    """An SVG of each workload's CPU time, in µs by server. Bars are relative to ours."""
    unit = (WIDTH - LEFT - 80) / max(costs[name] / costs["ours"] for costs in cpu.values() for name, _, _ in SERIES)
    parts = ['<text x="12" y="24" font-size="14" font-weight="600">Server CPU time per request, relative to ours (shorter is better)</text>']
    for index, (_, label, colour) in enumerate(SERIES):
        x = LEFT + index * 180
        parts.append(f'<rect x="{x}" y="38" width="11" height="11" fill="{colour}"/><text x="{x + 16}" y="48">{label}</text>')
    y = 64
    for workload, costs in cpu.items():
        parts.append(f'<text x="{LEFT - 8}" y="{y + 24}" text-anchor="end">{workload}</text>')
        for name, _, colour in SERIES:
            length = costs[name] / costs["ours"] * unit
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + length + 5:.0f}" y="{y + 10}" font-size="11">{costs[name]:.1f} µs</text>')
            y += BAR
        y += 10
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" width="{WIDTH}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
