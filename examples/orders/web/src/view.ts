import type { NewOrder } from './contract';

export const element = (id: string): HTMLElement => document.getElementById(id)!;
export const form = (id: string): HTMLFormElement => element(id) as HTMLFormElement;
export const field = (id: string): HTMLInputElement => element(id) as HTMLInputElement;
export const button = (id: string): HTMLButtonElement => element(id) as HTMLButtonElement;

export const describe = ({ quantity, item }: NewOrder): string => `${quantity} × ${item}`;

/** Each is cleared by its own recovery, and that of the connection comes first. */
const problems = { ofConnection: '', ofAction: '' };
const pending = new Set<{ text: string; pressed: HTMLButtonElement }>();

function showProblem(change: Partial<typeof problems>): void {
  Object.assign(problems, change);
  element('problem').textContent = problems.ofConnection || problems.ofAction;
}

export function report(problem: string): void {
  showProblem({ ofAction: problem });
}

export function showConnection(state: 'Signed out' | 'Connecting' | 'Live', problem = ''): void {
  element('connect').hidden = state !== 'Signed out';
  element('shop').hidden = state === 'Signed out';
  element('connection').textContent = element('connection').dataset.state = state;
  showProblem({ ofConnection: problem });
}

export const isBusy = (pressed: HTMLButtonElement): boolean => pressed.ariaBusy === 'true';

/** Shows that the work of a button is under way, for as long as it is. */
export async function whilePending<T>(text: string, pressed: HTMLButtonElement, work: Promise<T>): Promise<T> {
  const entry = { text, pressed };
  const show = (): void => {
    element('pending').textContent = [...pending].map((each) => each.text).join(' ');
    pressed.ariaBusy = String([...pending].some((each) => each.pressed === pressed));
  };
  report('');
  pending.add(entry);
  show();
  try {
    return await work;
  } finally {
    pending.delete(entry);
    show();
  }
}

export function confirmed(question: string): Promise<boolean> {
  const dialog = element('confirm') as HTMLDialogElement;
  element('question').textContent = question;
  // The second half of a double click may land here, and is no answer.
  button('yes').onclick = (click) => click.detail <= 1;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === 'yes')));
}
