"""An agent that uses the SDK. Its refunds go through a policy, an approval and a queue."""
