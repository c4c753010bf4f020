export function RunFeedback() {
  return null;
}
