export { Modal } from "../../ui/Modal";
