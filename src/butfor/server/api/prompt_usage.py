"""Routes for what became of a prompt's runs."""

from fastapi import APIRouter

router = APIRouter()
