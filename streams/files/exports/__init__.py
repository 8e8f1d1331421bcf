"""Exports of chat apps, meetings and mailboxes. Each reader gives one fragment for each thing that someone said."""
