"""Talks to a running pipeline from Python."""

from factmill.streams.client.blocking import BlockingClient, BlockingSubscription
from factmill.streams.client.client import Client
from factmill.streams.client.errors import DeadLettered, NoReply
from factmill.streams.client.subscription import Subscription, Update

__all__ = ["BlockingClient", "BlockingSubscription", "Client", "DeadLettered", "NoReply", "Subscription", "Update"]
