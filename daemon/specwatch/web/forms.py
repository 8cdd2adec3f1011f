"""The forms of accounts, settings and models."""

import re
from collections.abc import Iterable
from typing import Any, get_args

from flask_wtf import FlaskForm
from wtforms import (
    BooleanField,
    HiddenField,
    PasswordField,
    SelectChoice,
    SelectField,
    SelectMultipleField,
    StringField,
)
from wtforms.validators import EqualTo, InputRequired, Length, Regexp

from specwatch.alerts.mail_form import ENCRYPTIONS
from specwatch.ledger.accounts import MAX_NAME_LENGTH, MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH, Role
from specwatch.ledger.alerts import LONGEST_COMMENT
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.units import XUnit, YUnit

_ROLES = [SelectChoice(role.value) for role in Role]
# Asking specwatch_models for them would bring NumPy into the page.
RECIPES = ("auto", "feed-nirm", "wine-uvvis", "bitumen-atr")

_FIELDS = {
    "--label": "“Column of classes”",
    "--target": "“Column of values”",
    "--x-unit": "“Unit of x”",
    "--y-unit": "“Unit of y”",
    "--recipe": "“Recipe”",
    "--background": "“The bare holder”",
    "--banned": "that class ticked as banned",
}


class Form(FlaskForm):  # type: ignore[misc]
    def check(self) -> None:
        if not self.validate():
            if "csrf_token" in self.errors:
                raise SpecwatchError("The form had been open for too long, or cookies are switched off. Try again.")
            name, problems = next(iter(self.errors.items()))
            raise SpecwatchError(f"{self[name].label.text}: {problems[0]}")


def _text(label: str, longest: int = 200, *, required: bool = True, hint: str = "", **attributes: Any) -> StringField:
    plain = Regexp(r"[^\x00-\x1f\x7f]*\Z", message="It holds a control character.")
    return StringField(
        label,
        [
            *([InputRequired("Fill it in.")] if required else []),
            Length(int(required), longest, "Fill it in, briefly."),
            plain,
        ],
        filters=[lambda typed: (typed or "").strip()],
        description=hint,
        render_kw=attributes,
    )


def _password(label: str) -> PasswordField:
    return PasswordField(label, [InputRequired(), Length(max=1000)], render_kw={"autocomplete": "current-password"})


def _new_password() -> PasswordField:
    limits = [InputRequired(), Length(MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH)]
    hint = f"At least {MIN_PASSWORD_LENGTH} characters."
    return PasswordField("New password", limits, description=hint, render_kw={"autocomplete": "new-password"})


def _repeated_password() -> PasswordField:
    same = [InputRequired(), EqualTo("password", "The two differ.")]
    return PasswordField("The same again", same, render_kw={"autocomplete": "new-password"})


def _units(label: str, units: Any) -> SelectField:
    choices = [
        SelectChoice("", "as the files state"),
        *(SelectChoice(one, one.replace("_", " ")) for one in get_args(units) if one != "unknown"),
    ]
    return SelectField(label, choices=choices, default="")


def for_page(message: str) -> str:
    """The command line's advice, with the page's field in place of each option."""
    return re.sub(r"--[a-z-]+", lambda option: _FIELDS.get(option[0], option[0]), message)


def names_or(words: str, names: Iterable[str]) -> list[SelectChoice]:
    """The choice of none comes first."""
    return [SelectChoice("", words), *map(SelectChoice, names)]


class SignInForm(Form):
    name = _text("Name", autocomplete="username", autocapitalize="none", autofocus=True)
    password = _password("Password")


class PasswordForm(Form):
    password = _new_password()
    again = _repeated_password()


class OwnPasswordForm(PasswordForm):
    present = _password("Present password")


class NewAccountForm(PasswordForm):
    name = _text("Name", MAX_NAME_LENGTH, autocomplete="off")
    role = SelectField("Role", choices=_ROLES)


class RoleForm(Form):
    role = SelectField("Role", choices=_ROLES)


class NewFolderForm(Form):
    name = _text("Name", 100, hint="As alerts will call it.")


class FolderForm(Form):
    version = HiddenField()
    require_approval = BooleanField("Use a model only once a manager has approved it")
    screening_level = _text(
        "Screening level, in %", required=False, hint="The banned share that clearing rules out.", inputmode="decimal"
    )
    permitted = SelectMultipleField("Banned classes that this line of feed may contain")
    expected_identity = SelectField("Expected identity", default="")
    lower_limit = _text("Lower limit", required=False, inputmode="decimal")
    upper_limit = _text("Upper limit", required=False, inputmode="decimal")


class RecipientForm(Form):
    version = HiddenField()
    name = _text("Name", 100, hint="Such as “supervisor”.")
    addresses = _text("Send to", 2000, hint="One address, or several with commas.", inputmode="email")
    server = _text("Mail server", hint="Add :PORT for another port.", autocapitalize="none")
    encryption = SelectField(
        "Encryption", choices=[SelectChoice(key, words) for key, (words, _) in ENCRYPTIONS.items()]
    )
    sender = _text("Send from", inputmode="email")
    login = _text("Login", required=False, hint="If the server asks for one.", autocomplete="off")
    # A browser would otherwise fill in the manager's own password, which would go to the mail server.
    password = PasswordField("Its password", [Length(max=1000)], render_kw={"autocomplete": "new-password"})


class LibraryForm(Form):
    # Only these: any other name would be opened as a file.
    recipe = SelectField("Recipe", choices=[SelectChoice(one) for one in RECIPES], default="auto")
    label = _text("Column of classes", required=False, placeholder="label")
    target = _text("Column of values", required=False, hint="Only for a quantitative model.")
    x_unit = _units("Unit of x", XUnit)
    y_unit = _units("Unit of y", YUnit)


class ClassesForm(Form):
    banned = SelectMultipleField("Banned classes")
    identify_only = BooleanField("Ban nothing: the model only names each sample’s class")
    background = SelectField("The bare holder, for images", default="")
    unit = _text("Unit of the values", 40, required=False)


class ApprovalForm(Form):
    replaces = HiddenField()
    reason = _text("Reason", LONGEST_COMMENT)
