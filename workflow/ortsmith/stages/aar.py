"""Packs every Android target's shipped library as one `.aar`, and as a `jniLibs` folder."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ortsmith.aar.archive import make_aar
from ortsmith.aar.java import JNI_LIBRARY, JNI_SYMBOLS, Classes, link_jni
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.publishing.ledger import Ledger
from ortsmith.runtime.order import Order
from ortsmith.sources.tree import NOTICES


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout = job.layout
    orders = [Order.of(replace(job, subject=target)) for target in job.plan.android_targets]
    classes = Classes.compile(orders[0])
    libraries: dict[str, Path] = {}
    copies: dict[Path, Path] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for order in orders:
            target = order.planned.target
            shipped, jni = layout.shipped(target.name), Path(scratch, target.abi, JNI_LIBRARY)
            jni.parent.mkdir()
            link_jni(order, classes, shipped.library, jni, jni.with_name(JNI_SYMBOLS))
            copies[layout.symbols(target.name).with_name(JNI_SYMBOLS)] = jni.with_name(JNI_SYMBOLS)
            together = [shipped.library, jni, *shipped.companions, *layout.shipped_custom_libraries(target.name)]
            order.toolchain.check(together)
            libraries |= {f"{target.abi}/{path.name}": path for path in together}
        first = layout.shipped(orders[0].planned.target.name).folder
        entries = {f"jni/{name}": path for name, path in libraries.items()}
        entries |= {f"headers/{path.name}": path for path in first.glob("include/*.h")}
        entries |= {f"META-INF/{name}": first / name for name in NOTICES}
        copies |= {layout.jni_libs / name: path for name, path in libraries.items()}
        with Ledger.of_aar(layout).replacing() as draft:
            for destination, path in copies.items():
                draft.copy(path, destination)
            draft.at(layout.aar).write_bytes(make_aar(job.plan.config.android.api, classes.compiled, entries))
