import { Link } from "@tanstack/react-router";
import { Stethoscope } from "lucide-react";
import { useMay } from "../people/me";

export function DoctorLink({ filter }: { filter?: string }) {
  return (
    useMay("traces", "evidence") && (
      <Link to="/doctor" search={{ filter }} className="button" title="What these traces cannot answer">
        <Stethoscope /> Doctor
      </Link>
    )
  );
}
