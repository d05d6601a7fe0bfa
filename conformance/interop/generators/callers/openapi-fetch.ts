import createClient from 'openapi-fetch';
import type { paths } from './generated/paths';

/** openapi-fetch leaves forms to its caller. This one follows the document's `encoding`. */
function form(body: object) {
  const parts = new FormData();
  for (const [name, value] of Object.entries(body)) {
    for (const item of [value].flat()) parts.append(name, item instanceof Blob || typeof item === 'string' ? item : JSON.stringify(item));
  }
  return parts;
}

export async function calls(baseUrl: string, token: string) {
  const api = createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${token}` } });
  const search = await api.GET('/books', {
    params: {
      query: {
        'filter[author]': 'Le Guin',
        'filter[shelf]': 'closed',
        'filter[tags]': ['a', 'b'],
        years: { first: 1969 },
        sort: JSON.stringify([{ field: 'title', descending: true }]),
        labels: JSON.stringify({ room: '4' }),
        ids: [1, 2],
        since: '2030-01-01T00:00:00Z',
      },
    },
  });
  const add = await api.POST('/books', {
    body: {
      title: 'Dune',
      shelf: 'open',
      added: '2030-01-01T00:00:00Z',
      copies: 3,
      extra: { any: [1] },
      notes: { read: true },
      size: [20, 30],
      purchase: { cents: 900, method: 'card', last4: '4242' },
      refund: { method: 'voucher', code: 'V' },
    },
  });
  const meta = { width: 8, shelf: 'lost' } as const;
  // openapi-typescript types a file as a string.
  const [file, ...extras] = ['one', 'two', 'three'].map((text) => new File([text], `${text}.txt`) as never);
  const upload = await api.POST('/covers', { body: { file, extras, meta, crops: [meta, meta], tags: ['a', 'b'] }, bodySerializer: form });
  const download = await api.GET('/covers/{id}', { params: { path: { id: 1 } }, parseAs: 'blob' });
  const binary = { headers: { 'content-type': 'application/octet-stream' }, bodySerializer: (body: unknown) => body };
  const remove = (id: number, force?: boolean) => api.DELETE('/books/{id}', { params: { path: { id }, query: { force } } });
  return {
    search: search.data,
    add: add.data,
    upload: upload.data,
    store: (await api.PUT('/covers', { body: download.data as never, ...binary })).data,
    remove: (await remove(1, true)).data,
    errors: [
      (await remove(2)).error,
      (await remove(1)).error,
      (await api.GET('/covers/{id}', { params: { path: { id: 0 } } })).error,
      (await api.POST('/closure', { headers: { authorization: null } })).error,
      (await api.POST('/closure')).error,
    ],
  };
}
