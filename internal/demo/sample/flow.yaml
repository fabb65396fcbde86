goal: A customer can find a mug, put it in a cart and buy it
expected: Totals are right, bad input is refused and orders stay private

notes:
  - kind: config
    title: The shop
    text: It is at $SHOP_URL. The README lists the requests.

services:
  - run: go run . "$SHOP_ADDRESS"
    ready: curl -fs "$SHOP_URL/health"

steps:
  - id: catalogue
    title: The catalogue lists the mug
    do: List the products.
    criteria:
      - The Mug is listed at 12.50
    checks:
      - run: curl -sS "$SHOP_URL/products"
        contains: ['"name":"Mug","price":"12.50"']
        covers: [1]

  - id: search
    title: Search finds every mug
    do: Search the products for "mug".
    criteria:
      - Searching for "mug" finds the Travel mug
      - Searching for "mug" finds the Mug, whose name has a capital
    checks:
      - run: curl -sS "$SHOP_URL/products?q=mug"
        contains: ['"name":"Travel mug"']
        covers: [1]
      - run: curl -sS "$SHOP_URL/products?q=mug"
        contains: ['"name":"Mug"']
        covers: [2]

  - id: one-mug
    title: Add one mug
    do: Put one mug in a new cart.
    criteria:
      - The total for one mug is 12.50
    checks:
      - run: curl -sS -X PUT "$SHOP_URL/carts/one/items/mug" -d quantity=1
        contains: ['"total":"12.50"']
        covers: [1]

  - id: two-mugs
    title: Add two mugs
    do: Put two mugs in a new cart.
    criteria:
      - The total for two mugs is 25.00
    checks:
      - run: curl -sS -X PUT "$SHOP_URL/carts/two/items/mug" -d quantity=2
        contains: ['"total":"25.00"']
        covers: [1]

  - id: quantity
    title: Bad quantities are refused
    do: Try to put a sold-out teapot, then minus one mug, in a new cart.
    criteria:
      - A sold-out product is refused with status 422
      - A quantity of -1 is refused with status 422
    checks:
      - run: curl -sS -w 'HTTP %{http_code}' -X PUT "$SHOP_URL/carts/bad/items/teapot" -d quantity=1
        contains: [only 0 in stock, HTTP 422]
        covers: [1]
      - run: curl -sS -w 'HTTP %{http_code}' -X PUT "$SHOP_URL/carts/bad/items/mug" -d quantity=-1
        contains: [HTTP 422]
        covers: [2]

  - id: voucher
    title: A voucher takes 10% off
    do: Put one mug in a new cart and apply the voucher WELCOME10.
    criteria:
      - The total for one mug with the voucher is 11.25
    checks:
      - run: |-
          curl -sS -X PUT "$SHOP_URL/carts/gift/items/mug" -d quantity=1
          curl -sS -X PUT "$SHOP_URL/carts/gift/voucher" -d code=WELCOME10
        contains: ['"total":"11.25"']
        covers: [1]

  - id: checkout
    title: Check out
    do: Put one mug in a new cart. Check out with no customer, then as bob.
    criteria:
      - Checking out with no customer is refused with status 401
      - Checking out as bob makes an order for 12.50
    checks:
      - run: curl -sS -w 'HTTP %{http_code}' -X POST "$SHOP_URL/carts/buy/checkout"
        contains: [HTTP 401]
        covers: [1]
      - run: |-
          curl -sS -o /dev/null -X PUT "$SHOP_URL/carts/buy/items/mug" -d quantity=1
          curl -sS -w 'HTTP %{http_code}' -X POST "$SHOP_URL/carts/buy/checkout" -H X-Customer:bob
        contains: ['"customer":"bob"', '"total":"12.50"', HTTP 201]
        covers: [2]

  - id: privacy
    title: Orders stay private
    do: Read order 1001, which is ada's, as ada and then as bob.
    criteria:
      - A customer can read their own order
      - Another customer's order is refused with status 403
    checks:
      - run: curl -sS -w 'HTTP %{http_code}' "$SHOP_URL/orders/1001" -H X-Customer:ada
        contains: ['"customer":"ada"', HTTP 200]
        covers: [1]
      - run: curl -sS -w 'HTTP %{http_code}' "$SHOP_URL/orders/1001" -H X-Customer:bob
        contains: [HTTP 403]
        covers: [2]
