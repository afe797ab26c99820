from Cython.Build import cythonize
from setuptools import Extension, setup

import fastcb

dispatch = Extension("dispatch", ["dispatch.pyx"], include_dirs=[fastcb.get_include()])
setup(name="dispatch", ext_modules=cythonize([dispatch], build_dir="build"))
