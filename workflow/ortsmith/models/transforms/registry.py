"""Every transform, by its name in `optimize`."""

from ortsmith.models.transforms.balance import Balance
from ortsmith.models.transforms.fusion import FuseTransformer
from ortsmith.models.transforms.int4 import WeightsInt4
from ortsmith.models.transforms.int8 import DynamicInt8, StaticInt8
from ortsmith.models.transforms.interface import FixDimensions, FixShapes, KeepOutputs, TopK
from ortsmith.models.transforms.marks import Int16, Nchwc, Portable
from ortsmith.models.transforms.opset import RaiseOpset
from ortsmith.models.transforms.simplify import Simplify
from ortsmith.models.transforms.transform import Transform
from ortsmith.models.transforms.weights import Fp16, WeightsInt8

# Within a phase, `auto` tries them in this order.
TRANSFORMS: dict[str, Transform] = {
    each.name: each
    for each in (
        *(KeepOutputs(), TopK(), FixShapes(), FixDimensions(), RaiseOpset()),
        *(Simplify(), FuseTransformer(), Balance()),
        *(Int16(), DynamicInt8(), StaticInt8(), WeightsInt4(), WeightsInt8(), Fp16()),
        *(Portable(), Nchwc()),
    )
}
