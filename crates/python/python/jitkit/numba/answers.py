"""What the typing functions of overloads and intrinsics have returned.

Such a function is not watched. A replay runs it again, with the same types, and compares what it
returns. That is exact whatever it reads, and redoes whatever it does. The answer then serves the
next compile too, so the function runs no more often than it would without a cache.

An intrinsic that uses the typing context is watched instead, since running it could compile.
"""

import contextlib
import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from jitkit.fingerprint.code import uses_first_parameter
from jitkit.numba import internals
from jitkit.numba.extensions import Extensions
from jitkit.numba.recorder import Events, Recorder


class Question(NamedTuple):
    """The key under which Numba memoizes a typing."""

    template: Any
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]
    #: For an overload: the flags of the function that is being compiled.
    flags: Any


@dataclass(eq=False)
class Answer:
    question: Question
    label: str
    result: Any = None
    #: The name of the exception that it raised instead.
    error: str | None = None
    #: For an overload: the jitted function that Numba makes of the result.
    dispatcher: Any = None
    #: Whether Numba memoizes it, rather than ask again.
    is_kept: bool = False
    #: Whether a replay has computed it, and Numba has not asked for it yet.
    is_waiting: bool = False
    #: The warnings that the replay has held back.
    held_back: list[warnings.WarningMessage] = field(default_factory=list)

    @property
    def parts(self) -> object:
        return (self.error, self.result, self.dispatcher)


class Answers:
    """The latest answer to each question."""

    def __init__(self, recorder: Recorder, extensions: Extensions) -> None:
        self._recorder = recorder
        self._extensions = extensions
        self._answers: dict[Question, Answer] = {}
        self._watched: dict[Question, Events] = {}
        self._is_foreign: Callable[[Any], bool] = functools.cache(extensions.is_foreign)
        self._can_run_again: Callable[[Any], bool] = functools.cache(_can_run_again)

    def install(self) -> None:
        internals.find_overload.wrap(self._type)
        internals.type_intrinsic.wrap(self._type)

    def for_replay(self, question: Question, afresh: bool) -> Answer:
        """The answer that a compile would get now."""
        answer = self._answers.get(question)
        if answer is not None and answer.is_kept and not afresh:
            return answer
        flags = (
            contextlib.nullcontext()
            if question.flags is None
            else ConfigStack().enter(question.flags)
        )
        with flags, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            answer, _ = self._ask(question)
        answer.is_waiting, answer.held_back = answer.is_kept, caught
        return answer

    def _type(self, stock: Callable[..., Any], template: Any, args: Any, kws: Any) -> Any:
        cls = type(template)
        if not self._is_foreign(cls) or template.context is not cpu_target.typing_context:
            return stock(template, args, kws)
        flags = ConfigStack.top_or_none() if _is_overload(cls) else None
        question = Question(cls, tuple(args), tuple(kws.items()), flags)
        recorder, answer = self._recorder, self._answers.get(question)
        if answer is None:
            recording = recorder.recording
            is_at_hand = recording is None or recording.knows(cls)
            if question in self._watched or not (is_at_hand and self._can_run_again(cls)):
                with recorder.helper(self._watched.setdefault(question, {})):
                    return stock(template, args, kws)

        was_asked = False
        worker = internals.overload_function if _is_overload(cls) else internals.intrinsic_function

        @functools.wraps(worker(cls))
        def stand_in(*_: object, **__: object) -> Any:
            nonlocal answer, was_asked
            was_asked, error = True, None
            if answer is None or not answer.is_waiting:
                answer, error = self._ask(question)
            answer.is_waiting, held_back, answer.held_back = False, answer.held_back, []
            for warning in held_back:
                warnings.warn_explicit(
                    warning.message, warning.category, warning.filename, warning.lineno
                )
            recorder.emit("typed", answer)
            if error is not None:
                raise error
            return answer.result

        def decorator() -> Any:
            return lambda **options: lambda function: answer and answer.dispatcher

        stand_ins = {worker.name: stand_in, internals.overload_decorator.name: decorator}
        vars(template).update(stand_ins)
        try:
            found = stock(template, args, kws)
        except Exception:
            if answer is not None:
                answer.is_kept = False
            raise
        finally:
            for name in stand_ins:
                vars(template).pop(name, None)
        if answer is None:
            reason = f"it uses {_label(cls)}, which was typed before jitkit was installed"
            recorder.refuse(reason, "install it sooner, or set JITKIT_NUMBA")
        elif not was_asked:
            recorder.emit("typed", answer)
        return found

    def _ask(self, question: Question) -> tuple[Answer, Exception | None]:
        cls, context = question.template, cpu_target.typing_context
        answer, failure = Answer(question, _label(cls)), None
        with self._recorder.barrier():
            self._extensions.update()
            try:
                if _is_overload(cls):
                    _ask_overload(answer)
                else:
                    function = internals.intrinsic_function(cls)
                    answer.result = function(
                        context, *question.arguments, **dict(question.keywords)
                    )
                    answer.is_kept = answer.result is not None
            except Exception as error:
                answer.error, failure = type(error).__name__, error
            self._extensions.update(is_redone=True)
        earlier = self._answers.get(question)
        if earlier and answer.result is earlier.result is None and answer.error == earlier.error:
            # So that a trace has one step for it, however often Numba asks.
            return earlier, failure
        self._answers[question] = answer
        return answer, failure


def _ask_overload(answer: Answer) -> None:
    cls, arguments, keywords, _ = answer.question
    result = answer.result = internals.overload_function(cls)(*arguments, **dict(keywords))
    answer.is_kept = not isinstance(result, tuple)
    function = result if answer.is_kept else result[-1]
    if isinstance(function, FunctionType):
        jit = internals.overload_decorator(cls(cpu_target.typing_context))()
        answer.dispatcher = jit(**internals.overload_options(cls))(function)


def _is_overload(template: type) -> bool:
    return issubclass(template, internals.OverloadTemplate)


def _can_run_again(template: type) -> bool:
    if _is_overload(template):
        return True
    code = getattr(internals.intrinsic_function(template), "__code__", None)
    return code is not None and not uses_first_parameter(code)


def _label(template: Any) -> str:
    kind = "overload" if _is_overload(template) else "intrinsic"
    return f"the {kind} of {getattr(template.key, '__name__', 'a function')}"
