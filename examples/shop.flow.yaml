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
    text: It is at http://$SHOP_ADDRESS. The bearer token $TOKEN signs the customer in.

# A service lives for the run, in a writable copy of the repository that is then deleted.
services:
  - run: go run . "$SHOP_ADDRESS"
    ready: curl -fs "http://$SHOP_ADDRESS/health"

# Setup comes first. If it does not pass, no test step starts.
setup:
  - id: sign-up
    title: Sign up a customer
    checks:
      - http: POST http://$SHOP_ADDRESS/customers
        form: {name: qa-$PROCTOR_UNIQUE} # A word that is new in each run.
        expect: [{status: 201}]
        # A capture is a variable for later checks and agents. A secret one is masked.
        capture: {TOKEN: {json: .token, secret: true}}

steps:
  # Checks are requests or commands with what is expected of them. When they cover
  # every criterion, as in the first three steps, no model is needed.
  - id: catalogue
    title: The catalogue lists the mug
    parallel: true # Neighbours with this run together.
    criteria:
      - The Mug is listed at 12.50
    checks:
      - http: GET http://$SHOP_ADDRESS/products
        expect:
          # A jq expression that must give true. Criteria are numbered from 1.
          - {json: '.[] | select(.name == "Mug") | .price == "12.50"', covers: [1]}

  - id: unknown-order
    title: An unknown order is not found
    parallel: true
    checks:
      - run: curl -fsS "http://$SHOP_ADDRESS/orders/9"
        expect: [{exit: 22, contains: "404"}] # Without exit, 0 is expected.

  - id: two-mugs
    title: Add two mugs
    timeout: 30s
    criteria:
      - The total is 25.00
    checks:
      - http: PUT http://$SHOP_ADDRESS/carts/two-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "2"}
        expect: [{json: .total == "25.00", covers: [1]}]

  # With no checks, an agent carries the step out and a judge rules on each criterion.
  - id: checkout
    title: Check out
    do: Put one mug in a new cart and check out as the customer. Hand on the order's id.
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
    do: Show that the customer can read the order they have just made, and that it holds one mug.
    branches:
      - when: the order is not there yet
        to: read-back
    max_visits: 5 # Bounds the loop; the default is 3.

# Teardown comes last, even after a failure or a cancel. A check whose capture was never made is skipped.
teardown:
  - id: close-account
    title: Close the account
    checks:
      - http: DELETE http://$SHOP_ADDRESS/customers/me
        headers: {Authorization: Bearer $TOKEN}
        expect: [{status: 204}]
