"""`Client.prompt_usage`."""

from butfor.client.section import Section


class PromptUsage(Section):
    pass
