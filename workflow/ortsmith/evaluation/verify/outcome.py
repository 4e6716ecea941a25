"""What a target's verification means for the run: its warnings, and the error that ends it."""

from collections.abc import Iterator

from ortsmith.config.verdicts import VARIABLE
from ortsmith.plan.manifest import Verification, rank
from ortsmith.plan.shipment import Shipment

SHOWN_PROBLEMS = 20


def warnings_of(shipment: Shipment, verification: Verification) -> list[str]:
    name = shipment.name
    lines = [f"{name}: {note}." for note in verification.unavailable_providers]
    lines += [f"{name}/{file} is unverified: {reason}." for file, reason in verification.unverified_formats.items()]
    lines += _doubts(shipment, verification)
    if verification.status == "inconclusive":
        lines.append(f"{name} is inconclusive.")
    if verification.reason:
        lines.append(f"{name}{'' if verification.proxy else ' is unverified'}: {verification.reason}.")
    return lines


def refusal_of(shipment: Shipment, verification: Verification) -> str | None:
    """Why the run must not succeed, if so."""
    if verification.status == "failed":
        return _failure(shipment, verification)
    needed = shipment.plan.config.lowest_verdict
    low = {name: each for name, each in _judged(shipment.name, verification) if rank(each.status) < rank(needed)}
    if not low:
        return None
    verdicts = [f"{name} is `{each.status}`{f': {each.reason}' if each.reason else ''}." for name, each in low.items()]
    heading = f"{shipment.name}: a run needs the verdict `{needed}` or a higher one."
    accepted = min((each.status for each in low.values()), key=rank)
    remedy = (
        f"To accept this, set `lowest_verdict: {accepted}`. Its default comes from {VARIABLE}, "
        "which the `ci` profile sets."
    )
    return "\n".join([heading, *verdicts, *_shortened(_doubts(shipment, verification), shipment), remedy])


def _judged(name: str, verification: Verification) -> Iterator[tuple[str, Verification]]:
    """A proxy's verdict already says that nothing built for Android ran, so its formats add nothing."""
    yield name, verification
    if not verification.proxy:
        for on_device in (*verification.others, verification):
            yield from ((f"{name}/{file}", each) for file, each in on_device.formats.items())


def _doubts(shipment: Shipment, verification: Verification) -> list[str]:
    return [
        f"{model.where}: {doubt.rstrip('.')}."
        for slug, model in shipment.plan.models.items()
        for doubt in verification.doubts_about(slug)
    ]


def _failure(shipment: Shipment, verification: Verification) -> str:
    remedy = f"Do not ship {shipment.shipped.folder}."
    for name, each in _judged(shipment.name, verification):
        if failed := {slug: verdict for slug, verdict in each.models.items() if verdict.problems}:
            wheres = {slug: shipment.plan.models[slug].where for slug in failed}
            lines = [f"{wheres[slug]}: {problem}" for slug in failed for problem in failed[slug].problems]
            if helped := [shipment.plan.models[slug].name for slug in failed if failed[slug].tolerance_helps]:
                remedy += f" If the differences are acceptable, set the `tolerance` of {', '.join(helped)}."
            heading = f"{name}: verification failed for {len(failed)} of {len(each.models)} models on {each.place}:"
            return "\n".join([heading, *_shortened(lines, shipment), remedy])
    lines = [f"{problem}." for problem in verification.provider_faults]
    heading = f"{shipment.name}: verification failed on a provider, though every model is right on the CPU:"
    return "\n".join([heading, *_shortened(lines, shipment), f"{remedy} Take the provider out of `build.providers`."])


def _shortened(lines: list[str], shipment: Shipment) -> list[str]:
    if len(lines) <= SHOWN_PROBLEMS:
        return lines
    return [*lines[:SHOWN_PROBLEMS], f"... and {len(lines) - SHOWN_PROBLEMS} more in {shipment.shipped.manifest}"]
