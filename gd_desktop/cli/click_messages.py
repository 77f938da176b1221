"""click's built-in messages, listed so that they are extracted into the translation catalog."""

from gd_desktop.core.common.messages import Message, create_plural_message

CLICK_MESSAGES = (
    Message("Usage:"),
    Message("Options"),
    Message("Show this message and exit."),
    Message("Show the version and exit."),
    Message("Error: {message}"),
    Message("Try '{command} {option}' for help."),
    create_plural_message(
        "Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)", 1
    ),
    create_plural_message("{value!r} is not {choice}.", "{value!r} is not one of {choices}.", 1),
    create_plural_message(
        "Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})", 1
    ),
    Message("Choose from:\n\t{choices}"),
    Message("Option {name!r} requires an argument."),
    Message("Option {name!r} does not take a value."),
    Message("No such option {name!r}."),
    Message("Missing option"),
    Message("Missing argument"),
    Message("Invalid value for {param_hint}: {message}"),
    Message("required"),
    Message("Aborted!"),
)
