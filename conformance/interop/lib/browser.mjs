// Opens pages in the system's Chromium.
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** A page that closes with the test. `requests` lists every URL that it asks for, `errors` what it throws. */
export async function openPage(t, viewport = { width: 1280, height: 800 }, options = {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-quic'] });
  t.after(() => browser.close());
  const page = await (await browser.newContext({ viewport, ...options })).newPage();
  const [requests, errors] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => errors.push(error.message));
  return { page, requests, errors };
}
