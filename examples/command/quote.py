# SBFUNC_COMMAND="python3 examples/command/quote.py" bin/sbfunc dev
# With QUOTE_EVENTS set to a queue or topic, it also publishes each quote there.
import json
import os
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

quote = {"total": 4 * quantity}

# Each line of this file is sent once the program has succeeded. sbfunc gives the event its id.
if "QUOTE_EVENTS" in os.environ:
    event = {"specversion": "1.0", "type": "com.example.order.quoted", "source": "/quotes", "data": quote}
    properties = {"BrokerProperties.ContentType": "application/cloudevents+json", "BrokerProperties.Label": event["type"]}
    with open(os.environ["SEND_FILE"], "a", encoding="utf-8") as sends:
        print(json.dumps({"entity": os.environ["QUOTE_EVENTS"], "body": json.dumps(event), "properties": properties}), file=sends)

print(json.dumps(quote))  # is the reply
