# A flow for the sample shop that `proctor demo` writes out. From the shop's folder:
#
#   proctor test shop.flow.yaml --env SHOP_ADDRESS=127.0.0.1:8080
#
# The shop has planted bugs, so some steps fail. docs/flows.md describes every key.

goal: A customer can buy a mug
expected: The order is stored with the right total

# Notes are not steps. The agent and the judge get them with every step.
notes:
  - kind: config
    title: The shop
    text: It is at http://$SHOP_ADDRESS. The header X-Customer signs a customer in.

# A service lives for the run, in a writable copy of the repository that is then deleted.
services:
  - run: go run . "$SHOP_ADDRESS"
    ready: curl -fs "http://$SHOP_ADDRESS/health"

steps:
  # Checks are shell commands with their expected results. When they cover every
  # criterion, as in the first three steps, no model is needed.
  - id: catalogue
    title: The catalogue lists the mug
    parallel: true # Neighbours with this run together.
    criteria:
      - The Mug is listed at 12.50
    checks:
      - run: curl -sS "http://$SHOP_ADDRESS/products"
        contains: ['"name":"Mug","price":"12.50"']
        covers: [1] # Criteria are numbered from 1.

  - id: unknown-order
    title: An unknown order is not found
    parallel: true
    checks:
      - run: curl -fsS "http://$SHOP_ADDRESS/orders/9"
        exit: 22 # The default is 0.
        contains: [404]

  - id: two-mugs
    title: Add two mugs
    criteria:
      - The total is 25.00
    checks:
      - run: curl -sS -X PUT "http://$SHOP_ADDRESS/carts/two/items/mug" -d quantity=2
        contains: ['"total":"25.00"']
        covers: [1]

  # With no checks, an agent carries the step out and a judge rules on each criterion.
  - id: checkout
    title: Check out
    do: Put one mug in a new cart and check out as bob. Hand on the order's id.
    points:
      - checking out the same cart twice
    criteria:
      - Checking out answers 201
      - The order's total is 12.50
    # The judge takes a branch only if the output shows that its condition holds.
    branches:
      - when: no order was made
        to: end

  # With neither criteria nor checks, `do` is the one criterion.
  - id: read-back
    title: Read the order back
    do: Show that bob can read the order he has just made, and that it holds one mug.
    branches:
      - when: the order is not there yet
        to: read-back
    max_visits: 5 # Bounds the loop; the default is 3.
