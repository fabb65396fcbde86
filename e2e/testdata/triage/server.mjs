// A shop whose button was renamed, and whose orders API is broken.
import fs from 'node:fs';
import http from 'node:http';

// Like a real dev server, it may need a folder to write in. It notes there whether the rest can be written.
if (process.env.SHOP_STAMP) {
  fs.open('server.mjs', 'r+', (error) => fs.writeFileSync(process.env.SHOP_STAMP, error ? 'read-only' : 'writable'));
}

const page = `<!doctype html><title>Shop</title><span data-testid="count">0</span>
<button data-testid="add-to-basket" onclick="document.querySelector('span').textContent++">Add</button>`;

http.createServer((request, response) => {
  const broken = request.url === '/api/orders';
  response.writeHead(broken ? 500 : 200, { 'content-type': broken ? 'application/json' : 'text/html' });
  response.end(broken ? '{"error":"no such column"}' : page);
}).listen(Number(process.env.SHOP_PORT), '127.0.0.1');
