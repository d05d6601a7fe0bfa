import * as api from './generated';
import { client } from './generated/client.gen';

export async function calls(baseUrl: string, token: string) {
  client.setConfig({ baseUrl, auth: token });
  const search = await api.search({
    query: {
      'filter[author]': 'Le Guin',
      'filter[shelf]': 'closed',
      'filter[tags]': ['a', 'b'],
      'years[first]': 1969,
      sort: JSON.stringify([{ field: 'title', descending: true }]),
      labels: JSON.stringify({ room: '4' }),
      ids: [1, 2],
      since: '2030-01-01T00:00:00Z',
    },
  });
  const add = await api.add({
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
  const [file, ...extras] = ['one', 'two', 'three'].map((text) => new File([text], `${text}.txt`));
  const upload = await api.upload({ body: { file, extras, meta, crops: [meta, meta], tags: ['a', 'b'] } });
  const download = await api.download({ path: { id: 1 }, throwOnError: true });
  return {
    search: search.data,
    add: add.data,
    upload: upload.data,
    store: (await api.store({ body: download.data })).data,
    remove: (await api.remove({ path: { id: 1 }, query: { force: true } })).data,
    errors: [
      (await api.remove({ path: { id: 2 } })).error,
      (await api.remove({ path: { id: 1 } })).error,
      (await api.download({ path: { id: 0 } })).error,
      (await api.close({ auth: undefined })).error,
      (await api.close()).error,
    ],
  };
}
