"""Signing in and out, and making the first owner."""

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue

from garage.errors import InputError
from garage.shop.auth import sessions, users
from garage.web import forms
from garage.web.authorization import SIGN_IN_KEY
from garage.web.context import get_shop

pages = Blueprint("auth", __name__)


@pages.get("/sign-in")
def sign_in() -> str:
    has_owner = users.get_first_owner_token(get_shop()) is None
    return render_template("auth/sign_in.html", has_owner=has_owner)


@pages.post("/sign-in")
@forms.rerender_on_error(sign_in)
def authenticate_user() -> ResponseReturnValue:
    start_session(forms.get_text("name"), request.form.get("password", ""))
    return forms.redirect_to_local_path(request.args.get("next", ""), "board.show_board")


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    sessions.sign_out(get_shop(), session.pop(SIGN_IN_KEY))
    return forms.redirect_after_post(".sign_in")


@pages.get("/first-owner/<token>")
def show_first_owner(token: str) -> ResponseReturnValue:
    if not users.is_first_owner_token(get_shop(), token):
        return render_template("auth/used_link.html"), 404
    return render_template("auth/first_owner.html")


@pages.post("/first-owner/<token>")
@forms.rerender_on_error(show_first_owner)
def add_first_owner(token: str) -> ResponseReturnValue:
    password = read_new_password()
    owner = users.add_first_owner(get_shop(), token, forms.get_text("name"), password)
    start_session(owner.name, password)
    return forms.redirect_after_post("board.show_board")


def start_session(name: str, password: str) -> None:
    """Signs this browser in, if the password is right."""
    session[SIGN_IN_KEY] = sessions.sign_in(get_shop(), name, password, request.remote_addr or "")
    session.permanent = True


def read_new_password() -> str:
    password = request.form.get("password", "")
    if password != request.form.get("password_again"):
        raise InputError("The two passwords differ. Type them again.", "password_again")
    return password
