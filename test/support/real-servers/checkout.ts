// A shop's checkout in three steps, for a browser.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../stand-ins/stand-in';

const next = (step: string) => `<form action="${step}"><button id="next">Next</button></form>`;

const PAGES: Record<string, string> = {
  '/basket': `<h1>Basket</h1>${next('/delivery')}`,
  '/delivery': `<h1>Delivery</h1>${next('/confirm')}`,
  '/confirm': `<h1>Confirm</h1>
    <form method="post" action="/orders">
      <label>Name <input id="name" name="name"></label>
      <label>Size <select id="size" name="size"><option>Small</option><option>Large</option></select></label>
      <button type="button">Back</button>
      <button type="button" id="coupon" disabled>Use a coupon</button>
      <button type="button" id="help" onclick="alert('Call us')">Help</button>
      <button id="order">Place order</button>
    </form>`,
  '/orders': '<h1>Thank you</h1>',
};

export async function startCheckout() {
  const visited: string[] = [];
  const orders: object[] = [];
  let answersOrders = true;
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url!, 'http://127.0.0.1');
    const page = PAGES[pathname];
    if (!page) return response.writeHead(404).end();
    visited.push(pathname);
    if (request.method === 'POST') orders.push(Object.fromEntries(new URLSearchParams(await text(request))));
    if (request.method === 'POST' && !answersOrders) return;
    response.writeHead(200, { 'content-type': 'text/html' }).end(`<!doctype html><title>Shop</title>${page}`);
  });
  return {
    url: `http://${await listen(server)}`,
    visited,
    orders,
    /** From now on an order is taken, and never answered. */
    stall: () => void (answersOrders = false),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
