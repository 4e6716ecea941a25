"""Makes `results/optimized/` hold the optimized graphs of the plan's models, and nothing else."""

from ortsmith import files
from ortsmith.job import Job
from ortsmith.layout import clear_stamps


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout, models = job.layout, job.plan.models.values()
    published = set()
    for model in models:
        for source in layout.conversion(model).optimized.iterdir():
            files.copy(source, layout.optimized_graphs / source.name)
            published.add(source.name)
    files.keep_only(layout.optimized_graphs, published)
    files.keep_only(layout.conversions, {model.id for model in models})
