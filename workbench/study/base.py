from workbench.study.core import FilePath as FilePath
