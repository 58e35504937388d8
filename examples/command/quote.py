# SBFUNC_COMMAND="python3 examples/command/quote.py" bin/sbfunc dev
import json
import sys

message = json.load(sys.stdin.buffer)
print("pricing", message["properties"]["BrokerProperties.MessageId"], file=sys.stderr)  # goes to the log

try:
    quantity = json.loads(message["body"])["quantity"]
except (ValueError, KeyError, TypeError):
    quantity = None
if type(quantity) is not int or quantity < 1:
    print("an order needs a quantity of 1 or more", file=sys.stderr)
    sys.exit(65)  # dead-letters the message at once

print(json.dumps({"total": 4 * quantity}))  # is the reply
