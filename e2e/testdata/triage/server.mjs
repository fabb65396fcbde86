// A shop whose button was renamed, and whose orders API is broken.
import http from 'node:http';

const page = `<!doctype html><title>Shop</title><span data-testid="count">0</span>
<button data-testid="add-to-basket" onclick="document.querySelector('span').textContent++">Add</button>`;

http.createServer((request, response) => {
  const broken = request.url === '/api/orders';
  response.writeHead(broken ? 500 : 200, { 'content-type': broken ? 'application/json' : 'text/html' });
  response.end(broken ? '{"error":"no such column"}' : page);
}).listen(Number(process.env.SHOP_PORT), '127.0.0.1');
