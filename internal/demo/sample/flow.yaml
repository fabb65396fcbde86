goal: A customer can find a mug, put it in a cart and buy it
expected: Totals are right, bad input is refused and orders stay private

notes:
  - kind: config
    title: The shop
    text: It is at $SHOP_URL. The README lists the requests.

services:
  - run: go run . "$SHOP_ADDRESS"
    ready: curl -fs "$SHOP_URL/health"

setup:
  - id: sign-up
    title: Sign up a customer
    do: Sign up a new customer, and keep their token.
    criteria:
      - Signing up answers 201
    checks:
      - http: POST $SHOP_URL/customers
        form: {name: qa-$PROCTOR_UNIQUE}
        expect: [{status: 201, covers: [1]}]
        capture: {TOKEN: {json: .token, secret: true}}

steps:
  - id: catalogue
    title: The catalogue lists the mug
    do: List the products.
    criteria:
      - The Mug is listed at 12.50
    checks:
      - http: GET $SHOP_URL/products
        expect:
          - {json: '.[] | select(.name == "Mug") | .price == "12.50"', covers: [1]}

  - id: search
    title: Search finds every mug
    do: Search the products for "mug".
    criteria:
      - Searching for "mug" finds the Travel mug
      - Searching for "mug" finds the Mug, whose name has a capital
    checks:
      - http: GET $SHOP_URL/products?q=mug
        expect:
          - {contains: '"name":"Travel mug"', covers: [1]}
          - {contains: '"name":"Mug"', covers: [2]}

  - id: one-mug
    title: Add one mug
    do: Put one mug in a new cart.
    criteria:
      - The total for one mug is 12.50
    checks:
      - http: PUT $SHOP_URL/carts/one-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "1"}
        expect: [{json: .total == "12.50", covers: [1]}]

  - id: two-mugs
    title: Add two mugs
    do: Put two mugs in a new cart.
    criteria:
      - The total for two mugs is 25.00
    checks:
      - http: PUT $SHOP_URL/carts/two-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "2"}
        expect: [{json: .total == "25.00", covers: [1]}]

  - id: quantity
    title: Bad quantities are refused
    do: Try to put a sold-out teapot, then minus one mug, in a new cart.
    criteria:
      - A sold-out product is refused with status 422
      - A quantity of -1 is refused with status 422
    checks:
      - http: PUT $SHOP_URL/carts/bad-$PROCTOR_UNIQUE/items/teapot
        form: {quantity: "1"}
        expect: [{status: 422, contains: only 0 in stock, covers: [1]}]
      - http: PUT $SHOP_URL/carts/bad-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "-1"}
        expect: [{status: 422, covers: [2]}]

  - id: voucher
    title: A voucher takes 10% off
    do: Put one mug in a new cart and apply the voucher WELCOME10.
    criteria:
      - The total for one mug with the voucher is 11.25
    checks:
      - http: PUT $SHOP_URL/carts/gift-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "1"}
      - http: PUT $SHOP_URL/carts/gift-$PROCTOR_UNIQUE/voucher
        form: {code: WELCOME10}
        expect: [{json: .total == "11.25", covers: [1]}]

  - id: checkout
    title: Check out
    do: Put one mug in a new cart. Check out with no customer, then as the new one. Read the order back.
    criteria:
      - Checking out with no customer is refused with status 401
      - Checking out as a customer makes an order for 12.50
      - The order can be read back, and holds the mug
    checks:
      - http: PUT $SHOP_URL/carts/buy-$PROCTOR_UNIQUE/items/mug
        form: {quantity: "1"}
      - http: POST $SHOP_URL/carts/buy-$PROCTOR_UNIQUE/checkout
        expect: [{status: 401, covers: [1]}]
      - http: POST $SHOP_URL/carts/buy-$PROCTOR_UNIQUE/checkout
        headers: {Authorization: Bearer $TOKEN}
        expect: [{status: 201, json: .total == "12.50", covers: [2]}]
        capture: {ORDER: {json: .id}}
      - http: GET $SHOP_URL/orders/$ORDER
        headers: {Authorization: Bearer $TOKEN}
        expect: [{json: '.lines[0].sku == "mug"', covers: [3]}]

  - id: privacy
    title: Orders stay private
    do: Read order 1001, which is ada's, as ada and then as the new customer.
    criteria:
      - A customer can read their own order
      - Another customer's order is refused with status 403
    checks:
      - http: GET $SHOP_URL/orders/1001
        headers: {X-Customer: ada}
        expect: [{json: .customer == "ada", covers: [1]}]
      - http: GET $SHOP_URL/orders/1001
        headers: {Authorization: Bearer $TOKEN}
        expect: [{status: 403, covers: [2]}]

  - id: one-more
    title: The page adds one more mug
    do: In the browser, open the shop's front page and press "One more".
    criteria:
      - The quantity goes from 1 to 2
    checks:
      - run: browser open "$SHOP_URL"
      - run: browser click 'button "One more"'
      - run: browser value 'textbox "Quantity"'
        expect: [{equals: "2", covers: [1]}]

teardown:
  - id: close-account
    title: Close the account
    do: Close the new customer's account.
    criteria:
      - Closing the account answers 204
    checks:
      - http: DELETE $SHOP_URL/customers/me
        headers: {Authorization: Bearer $TOKEN}
        expect: [{status: 204, covers: [1]}]
