"""Runs the tests that standard input names on the model driver, and answers with each one's traceback."""

import functools
import os
import pickle
import runpy
import sys
import traceback

from support.model_driver import ModelDriver

answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
driver, load = ModelDriver(), functools.cache(runpy.run_path)
while sys.stdin.buffer.peek():
    path, name, parameters = pickle.load(sys.stdin.buffer)
    driver.reset()
    try:
        load(path)[name].__wrapped__(driver, **parameters)
        fault = "".join(driver.faults)
    except BaseException as error:
        shown = traceback.TracebackException.from_exception(error, limit=-1, capture_locals=True)
        fault = "".join([*driver.faults, *traceback.format_exception(error), *shown.stack.format()])
    pickle.dump(fault, answers)
    answers.flush()
os._exit(0)  # the model's hook cannot outlive the interpreter
