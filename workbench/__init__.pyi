from .study.study import Study as Study
